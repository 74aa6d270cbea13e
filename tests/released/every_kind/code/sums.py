def scale_0(values):
    total = 0
    for value in values:
        total += value * 0
    return total


def scale_1(values):
    total = 0
    for value in values:
        total += value * 1
    return total


def scale_2(values):
    total = 0
    for value in values:
        total += value * 2
    return total


def scale_3(values):
    total = 0
    for value in values:
        total += value * 3
    return total


def scale_4(values):
    total = 0
    for value in values:
        total += value * 4
    return total


def scale_5(values):
    total = 0
    for value in values:
        total += value * 5
    return total


def scale_6(values):
    total = 0
    for value in values:
        total += value * 6
    return total


def scale_7(values):
    total = 0
    for value in values:
        total += value * 7
    return total
