<annotation>
<filename>old.jpg</filename><size><width>40</width><height>30</height></size>
<object><name>dog</name><bndbox><xmin>12</xmin><ymin>4</ymin><xmax>23</xmax><ymax>19</ymax></bndbox></object>
</annotation>