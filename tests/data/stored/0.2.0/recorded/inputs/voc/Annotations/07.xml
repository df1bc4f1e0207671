<annotation>
<filename>old.jpg</filename><size><width>40</width><height>30</height></size>
<object><name>dog</name><bndbox><xmin>10</xmin><ymin>4</ymin><xmax>21</xmax><ymax>17</ymax></bndbox></object>
</annotation>