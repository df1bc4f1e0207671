<annotation>
<filename>old.jpg</filename><size><width>40</width><height>30</height></size>
<object><name>dog</name><bndbox><xmin>6</xmin><ymin>4</ymin><xmax>17</xmax><ymax>13</ymax></bndbox></object>
</annotation>