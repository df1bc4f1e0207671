<annotation>
<filename>old.jpg</filename><size><width>40</width><height>30</height></size>
<object><name>dog</name><bndbox><xmin>13</xmin><ymin>4</ymin><xmax>24</xmax><ymax>20</ymax></bndbox></object>
</annotation>