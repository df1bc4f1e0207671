"""One module for each library, imported only in a worker, in that library's environment.

Each has ``VERSION`` and ``batches(job)``, an endless iterator of finished batches of images.
"""
