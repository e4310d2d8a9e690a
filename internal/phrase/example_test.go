package phrase_test

import (
	"fmt"
	"io"

	"github.com/trellis-kit/trellis/internal/phrase"
)

func Example() {
	fmt.Println(phrase.Count(0, "object"), phrase.Count(1, "object"))
	fmt.Println(phrase.FirstFew([]int{1, 2}, 2))
	fmt.Println(phrase.FirstFew([]int{1, 2, 3}, 2))
	fmt.Println(phrase.FirstErrors([]error{nil, nil}, 1))
	fmt.Println(phrase.FirstErrors([]error{nil, io.EOF, io.ErrClosedPipe, nil}, 1))
	// Output:
	// 0 objects 1 object
	// 1, 2
	// 1, 2 and 1 more
	// <nil>
	// EOF
	// and 1 more
}
