<annotation>
<filename>old.jpg</filename><size><width>40</width><height>30</height></size>
<object><name>dog</name><bndbox><xmin>8</xmin><ymin>4</ymin><xmax>19</xmax><ymax>15</ymax></bndbox></object>
</annotation>