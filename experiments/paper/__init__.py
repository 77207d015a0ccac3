"""The reproduction of Rajapakse and Leith (RecSys 2022)."""
