package smp

import (
	"slices"
	"strings"
	"unicode"

	"github.com/ibkit/ibkit/internal/words"
)

// HasFactoryDescription reports whether nobody has named the node, so that it
// describes itself as others of its kind do: "MT4129 ConnectX7 Mellanox
// Technologies", "localhost mlx5_0", or not at all.
func (n *Node) HasFactoryDescription() bool { return isFactoryName(n.Description.String()) }

func isFactoryName(name string) bool {
	first, rest := firstWord(name)
	switch {
	case first == "" || isUnsetHostName(first) || isProductName(first):
		return true
	case rest == "":
		return isDeviceName(first)
	}
	return strings.Contains(name, "Mellanox Technologies") || strings.EqualFold(rest, "InfiniBand HCA") ||
		isModelNumber(first) && (strings.Contains(rest, " ") || isProductName(rest))
}

func firstWord(text string) (first, rest string) {
	first, rest, _ = strings.Cut(strings.TrimSpace(text), " ")
	return first, strings.TrimSpace(rest)
}

const digits = "0123456789"

func isNumber(text string) bool { return text != "" && strings.TrimLeft(text, digits) == "" }

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

func isUnsetHostName(word string) bool {
	return word == "(none)" || word == "0" || word == "localhost" || strings.HasPrefix(word, "localhost.")
}

func isModelNumber(word string) bool { return strings.HasPrefix(word, "MT") && isNumber(word[2:]) }

// isProductName knows "ConnectX-6", "ConnectX7" and the like. Letter case counts,
// because a host may well be called bluefield2.
func isProductName(word string) bool {
	return slices.ContainsFunc([]string{"ConnectX", "ConnectIB", "Connect-IB", "BlueField", "InfiniHost"},
		func(product string) bool { return strings.HasPrefix(word, product) })
}

// devicePrefixes are what drivers and their start-up scripts put before a device's number.
var devicePrefixes = []string{"HCA-", "mlx5_", "mlx4_", "mlx5_ib", "mlx5_bond_", "hfi1_", "mthca", "qib"}

// isDeviceName knows the names that drivers give, and udev's, such as ibp59s0f1.
func isDeviceName(word string) bool {
	prefix, number := words.CutNumber(word)
	if number == "" {
		return false
	}
	if hasPrefixFold(word, "ibp") {
		return strings.Contains(word, "s") && strings.Trim(word[len("ibp"):], digits+"psf") == ""
	}
	return slices.ContainsFunc(devicePrefixes, func(driver string) bool { return strings.EqualFold(prefix, driver) })
}

// hostAndDevice splits a name of the form "HOSTNAME DEVICE".
func (n *Node) hostAndDevice() (host, device string) {
	name := n.Name()
	if n.Alias == "" && n.Description == "" || isFactoryName(name) || !n.IsHost() {
		return "", ""
	}
	host, device = splitDescription(name)
	switch {
	case isUnsetHostName(host) || strings.ContainsAny(host, ";:"):
		return "", ""
	case (isNumber(host) || isDeviceName(host)) && !isDeviceName(device):
		return "", ""
	}
	if short, _, _ := strings.Cut(host, "."); !isNumber(short) {
		host = short
	}
	return host, device
}

// splitDescription finds the two words for the host and the device. Both are empty
// if the name is some sentence.
func splitDescription(name string) (host, device string) {
	first, rest := firstWord(name)
	second, remark := firstWord(rest)
	last := remark[strings.LastIndexByte(remark, ' ')+1:]
	switch {
	case rest == "":
		return splitJoined(first)
	case isDeviceName(second): // oak HCA-1 (storage)
		return first, second
	case isDeviceName(first) && remark == "": // HCA-1 oak
		return second, first
	case isDeviceName(last) && len(second) == 1: // oak S 192.168.10.1 HCA-1
		return first, last
	case first == "Mellanox" || first == "NVIDIA":
		return "", ""
	case isModelNumber(second) || isProductName(second): // oak MT4119 ConnectX5
		return first, ""
	case remark != "" || isCapitalized(second): // Windows Host
		return "", ""
	}
	return first, second
}

func isCapitalized(word string) bool {
	return len(word) > 1 && unicode.IsUpper(rune(word[0])) && !strings.ContainsFunc(word[1:], func(r rune) bool {
		return !unicode.IsLower(r)
	})
}

// splitJoined splits "oak:mlx5_0" and "oak_mlx5_0". Any other word is a host's name.
func splitJoined(word string) (host, device string) {
	for i, r := range word {
		if i > 0 && strings.ContainsRune(":/_-", r) && isDeviceName(word[i+1:]) {
			return word[:i], word[i+1:]
		}
	}
	return word, ""
}

// HostName returns the name of the host that an adapter is in, without any domain:
// "oak" for a [Node.Name] of "oak mlx5_0", "mlx5_0 oak" or "oak:mlx5_0". It is empty
// if n is not a host's adapter, or if the name has no host in it, such as "ConnectX-6",
// "HCA-1" or "0 HCA-1".
func (n *Node) HostName() string {
	host, _ := n.hostAndDevice()
	return host
}

// DeviceName returns what its host calls an adapter: "mlx5_0" for "oak mlx5_0".
// It is empty if the name does not tell.
func (n *Node) DeviceName() string {
	_, device := n.hostAndDevice()
	return device
}

// ShortName returns the name as people say it. For an adapter that is its
// [Node.HostName], and for a managed switch "leaf-01" in place of
// "MF0;leaf-01:MQM9700/U1". A chip of a director keeps its slot, as in "core/L01".
// Any other node has only its [Node.Name].
func (n *Node) ShortName() string {
	if host := n.HostName(); host != "" {
		return host
	}
	return shortSwitchName(n.Name())
}

func shortSwitchName(name string) string {
	name = strings.TrimSpace(name)
	rest, managed := strings.CutPrefix(name, "MF0;")
	short, model, _ := strings.Cut(rest, ":")
	if !managed || short == "" {
		return name
	}
	if _, slot, ok := strings.Cut(strings.TrimSuffix(model, "/U1"), "/"); ok {
		return short + "/" + slot
	}
	return short
}
