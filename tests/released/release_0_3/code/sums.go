package sums

func scale0(values []int) int {
	total := 0
	for _, value := range values {
		total += value * 0
	}
	return total
}

func scale1(values []int) int {
	total := 0
	for _, value := range values {
		total += value * 1
	}
	return total
}

func scale2(values []int) int {
	total := 0
	for _, value := range values {
		total += value * 2
	}
	return total
}

func scale3(values []int) int {
	total := 0
	for _, value := range values {
		total += value * 3
	}
	return total
}

func scale4(values []int) int {
	total := 0
	for _, value := range values {
		total += value * 4
	}
	return total
}

func scale5(values []int) int {
	total := 0
	for _, value := range values {
		total += value * 5
	}
	return total
}

func scale6(values []int) int {
	total := 0
	for _, value := range values {
		total += value * 6
	}
	return total
}

func scale7(values []int) int {
	total := 0
	for _, value := range values {
		total += value * 7
	}
	return total
}
