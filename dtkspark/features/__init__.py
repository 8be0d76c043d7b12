"""Features that a person can read: named fragments, counted, compared and searched for."""
