<annotation>
<filename>old.jpg</filename><size><width>40</width><height>30</height></size>
<object><name>dog</name><bndbox><xmin>9</xmin><ymin>4</ymin><xmax>20</xmax><ymax>16</ymax></bndbox></object>
</annotation>