from fares import fare

assert [fare(age) for age in (0, 11, 12, 40)] == [400, 400, 800, 800]
