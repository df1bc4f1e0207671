<annotation>
<filename>old.jpg</filename><size><width>40</width><height>30</height></size>
<object><name>dog</name><bndbox><xmin>11</xmin><ymin>4</ymin><xmax>22</xmax><ymax>18</ymax></bndbox></object>
</annotation>