package connect

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

const (
	defaultPort = "15002"
	defaultUser = "egret"
)

// Address is a parsed connection string such as
// sc://host:15002/;use_ssl=true;token=abc.
type Address struct {
	Host, Port string
	User       string
	Token      string
	TLS        bool
	// Headers holds the parameters that Spark Connect leaves to proxies.
	Headers map[string]string
}

// ParseAddress reads a connection string. Its errors never quote the string,
// which may hold a token.
func ParseAddress(text string) (Address, error) {
	errForm := errors.New("the Spark address must have the form sc://host:port or sc://host:port/;name=value")
	base, parameters, _ := strings.Cut(text, ";")
	u, err := url.Parse(base)
	if err != nil || u.Scheme != "sc" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || strings.Trim(u.Path, "/") != "" {
		return Address{}, errForm
	}
	address := Address{Host: u.Hostname(), Port: u.Port(), User: defaultUser, Headers: map[string]string{}}
	if address.Port == "" {
		address.Port = defaultPort
	}
	for parameter := range strings.SplitSeq(parameters, ";") {
		if parameter == "" {
			continue
		}
		name, escaped, found := strings.Cut(parameter, "=")
		value, err := url.PathUnescape(escaped)
		if !found || err != nil {
			return Address{}, errForm
		}
		if err := address.set(name, value); err != nil {
			return Address{}, err
		}
	}
	return address, nil
}

func (a *Address) set(name, value string) (err error) {
	switch name {
	case "token":
		a.Token = value
	case "user_id":
		a.User = value
	case "use_ssl":
		if a.TLS, err = strconv.ParseBool(value); err != nil {
			return errors.New("use_ssl in the Spark address must be true or false")
		}
	case "session_id":
		return fmt.Errorf("remove %s from the Spark address: each job has a session of its own", name)
	default:
		a.Headers[strings.ToLower(name)] = value
	}
	return nil
}

// String returns the address without its parameters.
func (a Address) String() string { return "sc://" + a.target() }

func (a Address) target() string { return net.JoinHostPort(a.Host, a.Port) }
