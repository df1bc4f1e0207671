<annotation>
<filename>old.jpg</filename><size><width>40</width><height>30</height></size>
<object><name>dog</name><bndbox><xmin>5</xmin><ymin>4</ymin><xmax>16</xmax><ymax>12</ymax></bndbox></object>
</annotation>