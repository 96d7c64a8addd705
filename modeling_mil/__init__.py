"""Find offensive messages when only whole conversations are labelled.

Importing this package is quick: each name in `__init__.pyi` is loaded on first use. Its classes and its
pipeline are registered with transformers as soon as that is imported too.
"""

import lazy_loader

from .import_hook import register_with_transformers

__version__ = "0.4.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_with_transformers()
