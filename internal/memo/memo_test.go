package memo

import "testing"

func TestAResultIsComputedOnceAndFewAreKept(t *testing.T) {
	var squares Map[int, int]
	calls := 0
	square := func(n int) int { calls++; return n * n }
	for n := range 3 * most {
		if first, second := squares.Get(n, square), squares.Get(n, square); first != n*n || second != n*n {
			t.Fatalf("got %d and %d for %d", first, second, n)
		}
	}
	if calls != 3*most || len(squares.results) > most {
		t.Errorf("%d calls, and %d results kept", calls, len(squares.results))
	}
}
