# A file for each of the bindings' topics. Those with a leading underscore fill this module itself.
from . import annotated as annotated
from . import cache as cache
from . import folder as folder
from . import hdf5 as hdf5
from . import lmdb as lmdb
from . import memory as memory
from . import mxnet as mxnet
from . import recordio as recordio
from . import shards as shards
from . import tables as tables
from . import targets as targets
from . import tools as tools
from . import vision as vision
from ._image import *
from ._pipeline import *
from ._run import *
from ._source import *
from ._storage import *
