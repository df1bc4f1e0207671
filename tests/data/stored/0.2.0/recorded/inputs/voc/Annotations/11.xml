<annotation>
<filename>old.jpg</filename><size><width>40</width><height>30</height></size>
<object><name>dog</name><bndbox><xmin>14</xmin><ymin>4</ymin><xmax>25</xmax><ymax>21</ymax></bndbox></object>
</annotation>