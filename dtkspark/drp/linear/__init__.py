"""The ``linear`` and ``paper`` recipes: a regression from tag n-grams to distributed trees."""
