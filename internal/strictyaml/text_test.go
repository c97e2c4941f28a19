package strictyaml

import (
	"math/big"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func FuzzEscapedTextAndVariablesStayAsTheyAre(f *testing.F) {
	for _, seed := range []string{"", "a", "$", "$$", "${", "$${", "${A}", "$${A}", "}", "${A", "${1}", "$$${A}"} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		if strings.ContainsRune(value, 0) {
			return
		}
		t.Setenv("A", value)
		var d Decoder
		node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: "${A}" + strings.ReplaceAll(text, "${", "$${")}
		if got, ok := d.Text(node); !ok || got != value+text {
			t.Errorf("%q with A = %q gave %q, %v", node.Value, value, got, d.Faults())
		}
	})
}

func FuzzSize(f *testing.F) {
	f.Add(uint32(512), uint8(2), "")
	f.Add(uint32(1<<32-1), uint8(8), "1e3MB")
	f.Add(uint32(0), uint8(0), "9999999999999999999999TiB")
	units := []struct {
		name  string
		bytes int64
	}{{"B", 1}, {"kB", 1e3}, {"MB", 1e6}, {" GB", 1e9}, {"T", 1e12}, {"KiB", 1 << 10}, {"mib", 1 << 20}, {"Gi", 1 << 30}, {"TiB", 1 << 40}}
	f.Fuzz(func(t *testing.T, count uint32, unit uint8, other string) {
		u := units[int(unit)%len(units)]
		text, want := strconv.FormatUint(uint64(count), 10)+u.name, new(big.Int).Mul(big.NewInt(int64(count)), big.NewInt(u.bytes))
		const exactBits = 53
		if got, err := parseSize(text); (err == nil) != want.IsInt64() || (want.BitLen() <= exactBits && got != want.Int64()) {
			t.Errorf("%s gave %d, %v", text, got, err)
		}
		if got, err := parseSize(other); err == nil && got < 0 {
			t.Errorf("%q gave %d", other, got)
		}
	})
}
