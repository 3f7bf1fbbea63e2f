"""`make demo`: the real product against the test doubles, in a home that is deleted afterwards."""

import os
from importlib import import_module

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()
import_module("tests.demo.show").main()
