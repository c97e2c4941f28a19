package connect

import (
	"net/url"
	"strings"
	"testing"
)

func FuzzAddress(f *testing.F) {
	for _, seed := range []string{
		"sc://host", "sc://host:1/", "sc://[::1]:1/;use_ssl=true;x-Proxy=a%20b", "sc://host;", "sc://u:p@host", "sc://host/path", "sc://host#x",
		"sc://host:1/;a", "sc://host/;user_id=%", "http://host", "sc://", "sc://[fe80::1%25eth0]",
	} {
		f.Add(seed, "a;b=c%d/ é")
	}
	f.Fuzz(func(t *testing.T, text, token string) {
		token = "hidden" + token
		address, err := ParseAddress(text + ";token=" + url.PathEscape(token))
		if err != nil {
			if strings.Contains(err.Error(), "hidden") {
				t.Errorf("the error for %q shows the address: %v", text, err)
			}
			return
		}
		if address.Token != token || (strings.Contains(address.String(), "hidden") && !strings.Contains(text, "hidden")) {
			t.Errorf("%q gave the token %q, and is shown as %s", text, address.Token, address)
		}
		if strings.Contains(address.Host, "%") {
			return // a zone is shown as it is dialled, without its escape
		}
		if again, err := ParseAddress(address.String()); err != nil || again.Host != address.Host || again.Port != address.Port {
			t.Errorf("%q is shown as %s, which is read as %s, %v", text, address, again, err)
		}
	})
}
