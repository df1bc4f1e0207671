<annotation>
<filename>old.jpg</filename><size><width>40</width><height>30</height></size>
<object><name>dog</name><bndbox><xmin>7</xmin><ymin>4</ymin><xmax>18</xmax><ymax>14</ymax></bndbox></object>
</annotation>