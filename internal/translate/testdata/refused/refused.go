package refused

import "fmt"

var rate = 2

//egret:func
func Loop(n int) int {
	for n > 10 { // want: loops
		n--
	}
	return n * rate // want: rate is not a constant
}

//egret:func
func Print(n int) string {
	return fmt.Sprint(n) // want: fmt.Sprint is neither marked
}

//egret:func
func Initial(s string) string {
	rate = 3     // want: only local variables
	return s[:1] // want: slicing
}

//egret:func
func Factorial(n int) int { // want: recursive
	if n < 2 {
		return 1
	}
	return n * Factorial(n-1)
}

//egret:func
func Unsigned(n uint) bool { // want: takes or returns uint
	return n > 0
}
