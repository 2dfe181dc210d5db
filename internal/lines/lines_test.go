package lines

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestALongLineIsRefusedAndTheNextIsRead(t *testing.T) {
	for _, long := range []int{11, 15, 16, 17, 1000} {
		in := bufio.NewReaderSize(strings.NewReader("0123456789\r\n"+strings.Repeat("x", long)+"\nlast"), 16)
		first, _ := Read(in, 10)
		_, refused := Read(in, 10)
		Skip(in, refused)
		last, _ := Read(in, 10)
		_, end := Read(in, 10)
		if string(first) != "0123456789" || !errors.Is(refused, ErrTooLong) || string(last) != "last" || end != io.EOF {
			t.Errorf("around %d bytes: got %q, %v, %q, %v", long, first, refused, last, end)
		}
	}
}
