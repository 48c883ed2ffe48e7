package trend

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// gonum's stat has all that is in this file, but brings BLAS and LAPACK with it: a tenth of what caulk
// would compile. It is the oracle of the tests.

func mean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// products is the sum of the products of the distances of x and y from their means.
func products(x, y []float64) float64 {
	meanX, meanY, sum := mean(x), mean(y), 0.0
	for i := range x {
		sum += (x[i] - meanX) * (y[i] - meanY)
	}
	return sum
}

// squares is the sum of the squared distances of values from their mean.
func squares(values []float64) float64 {
	middle, sum := mean(values), 0.0
	for _, v := range values {
		sum += (v - middle) * (v - middle)
	}
	return sum
}

// Correlation is Pearson's. It is NaN if either series is constant.
func Correlation(x, y []float64) float64 { return products(x, y) / math.Sqrt(squares(x)*squares(y)) }

// studentTail is the probability that Student's t is above a value.
func studentTail(freedom, t float64) float64 {
	tail := mathext.RegIncBeta(freedom/2, 0.5, freedom/(freedom+t*t)) / 2
	if t < 0 {
		return 1 - tail
	}
	return tail
}

// studentMargin is the value that Student's t is within, either way, 95 times in a hundred.
func studentMargin(freedom float64) float64 {
	x := mathext.InvRegIncBeta(freedom/2, 0.5, 0.05)
	return math.Sqrt(freedom * (1 - x) / x)
}
