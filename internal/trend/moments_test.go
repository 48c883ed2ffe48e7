package trend

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func TestTheStatisticsAgreeWithGonums(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for points := 3; points < 200; points++ {
		var s Series
		for i := range points {
			s.X, s.Y = append(s.X, 1.7e9+60*float64(i)), append(s.Y, 1e9+1e5*float64(i)+1e6*random.NormFloat64())
		}
		fit, value := fitLine(s, 0), 3*random.NormFloat64()
		intercept, slope := stat.LinearRegression(s.X, s.Y, nil, false)
		student := distuv.StudentsT{Sigma: 1, Nu: float64(points - 2)}
		for name, pair := range map[string][2]float64{
			"slope": {fit.slope, slope}, "intercept": {fit.intercept, intercept},
			"correlation": {Correlation(s.X, s.Y), stat.Correlation(s.X, s.Y, nil)},
			"tail":        {studentTail(student.Nu, value), student.Survival(value)},
			"margin":      {studentMargin(student.Nu), student.Quantile(0.975)},
		} {
			if !(math.Abs(pair[0]/pair[1]-1) < 1e-9) {
				t.Errorf("with %d points, the %s is %v; want %v", points, name, pair[0], pair[1])
			}
		}
	}
}
