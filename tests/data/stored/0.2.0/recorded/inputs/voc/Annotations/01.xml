<annotation>
<filename>old.jpg</filename><size><width>40</width><height>30</height></size>
<object><name>dog</name><bndbox><xmin>4</xmin><ymin>4</ymin><xmax>15</xmax><ymax>11</ymax></bndbox></object>
</annotation>