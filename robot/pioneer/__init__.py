"""Pioneer 2 and 3, PeopleBot and AmigoBot."""
