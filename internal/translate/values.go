package translate

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"strconv"
	"strings"
)

// kind is how values of some Go types are held.
type kind struct {
	egret, zero string
	// accept gives an operand or a result the Go type's width, and convert is a Go conversion.
	accept, convert string
}

var (
	intKind    = &kind{"expr.Num", "lit.Int(0)", "%s.Widen(types.Int64)", "%s.Cast(types.Int64)"}
	int32Kind  = &kind{"expr.Num", "lit.Int(0)", "%s.Widen(types.Int32)", "gofn.Int32(%s)"}
	floatKind  = &kind{"expr.Num", "lit.Float(0)", "%s.Cast(types.Float64)", "%s.Cast(types.Float64)"}
	stringKind = &kind{"expr.Str", `lit.String("")`, "%s", "%s"}
	boolKind   = &kind{"expr.Bool", "lit.Bool(false)", "%s", "%s"}
	timeKind   = &kind{"expr.Time", "lit.Time(time.Time{})", "%s", "%s"}
)

// kindOf returns nil for a type that cannot be translated.
func kindOf(t types.Type) *kind {
	if t == nil {
		return nil
	}
	if types.Unalias(t).String() == "time.Time" {
		return timeKind
	}
	basic, ok := types.Default(t).Underlying().(*types.Basic)
	if !ok {
		return nil
	}
	return map[types.BasicKind]*kind{
		types.Int: intKind, types.Int64: intKind, types.Int32: int32Kind,
		types.Float64: floatKind, types.String: stringKind, types.Bool: boolKind,
	}[basic.Kind()]
}

func (f *function) kind(e ast.Expr) *kind {
	t := f.pkg.TypesInfo.TypeOf(e)
	if k := kindOf(t); k != nil {
		return k
	}
	f.refuse(e, "values of type %s cannot be translated", t)
	return boolKind
}

// value returns the source of e's expression.
func (f *function) value(e ast.Expr, vars variables) string {
	if c := f.pkg.TypesInfo.Types[e].Value; c != nil {
		return literal(c, f.kind(e))
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return f.value(e.X, vars)
	case *ast.Ident:
		if value, ok := vars[f.pkg.TypesInfo.ObjectOf(e)]; ok {
			return value
		}
		return f.refuse(e, "%s is not a constant, a parameter or a local variable", e.Name)
	case *ast.UnaryExpr:
		method, ok := map[token.Token]string{token.ADD: "", token.SUB: ".Neg()", token.NOT: ".Not()", token.XOR: ".BitNot()"}[e.Op]
		if ok {
			return narrowed(f.kind(e), f.value(e.X, vars)+method)
		}
	case *ast.BinaryExpr:
		return f.binary(e, vars)
	case *ast.CallExpr:
		return f.call(e, vars)
	case *ast.IndexExpr, *ast.SliceExpr:
		return f.refuse(e, "indexing and slicing cannot be translated; for strings, try strings.Cut, TrimPrefix or HasPrefix")
	}
	return f.refuse(e, "%s cannot be translated", types.ExprString(e))
}

func literal(c constant.Value, k *kind) string {
	switch k {
	case floatKind:
		value, _ := constant.Float64Val(c)
		return "lit.Float(" + strconv.FormatFloat(value, 'g', -1, 64) + ")"
	case stringKind:
		return "lit.String(" + c.ExactString() + ")"
	case boolKind:
		return "lit.Bool(" + c.ExactString() + ")"
	default:
		return "lit.Int(" + constant.ToInt(c).ExactString() + ")"
	}
}

func narrowed(k *kind, value string) string {
	if k == int32Kind {
		return fmt.Sprintf(k.convert, value)
	}
	return value
}

func (f *function) binary(e *ast.BinaryExpr, vars variables) string {
	k, x := f.kind(e.X), f.value(e.X, vars)
	if e.Op != token.SHL && e.Op != token.SHR {
		return f.operate(e, e.Op, k, x, f.value(e.Y, vars))
	}
	return narrowed(k, x+map[token.Token]string{token.SHL: ".ShiftLeft(", token.SHR: ".ShiftRight("}[e.Op]+f.constant(e.Y)+")")
}

var methods = map[token.Token]string{
	token.ADD: "Add", token.SUB: "Sub", token.MUL: "Mul", token.QUO: "IntDiv", token.REM: "Mod",
	token.AND: "BitAnd", token.OR: "BitOr", token.XOR: "BitXor", token.LAND: "And", token.LOR: "Or",
	token.EQL: "Eq", token.NEQ: "Ne", token.LSS: "Lt", token.LEQ: "Le", token.GTR: "Gt", token.GEQ: "Ge",
}

// operate applies an operator to operands of kind k.
func (f *function) operate(at ast.Node, operator token.Token, k *kind, x, y string) string {
	compares := operator.Precedence() == token.EQL.Precedence()
	constantDivisor := strings.HasPrefix(y, "lit.") && strings.Count(y, "(") == 1 && y != "lit.Float(0)" && y != "lit.Int(0)"
	plain := func() string { return x + "." + methods[operator] + "(" + y + ")" }
	switch {
	case k == timeKind:
		return f.refuse(at, "== on times also compares their zones; use Equal")
	case k == stringKind && operator == token.ADD:
		return x + ".Concat(" + y + ")"
	case k == floatKind && operator == token.NEQ:
		return f.operate(at, token.EQL, k, x, y) + ".Not()"
	case k == floatKind && compares:
		x, y = f.name("left", x), f.name("right", y)
		return "gofn.Ordered(" + plain() + ", " + x + ", " + y + ")"
	case k == floatKind && operator == token.QUO && constantDivisor:
		return x + ".Div(" + y + ")"
	case k == floatKind && operator == token.QUO:
		return "gofn.Div(" + x + ", " + y + ")"
	case operator == token.QUO && !constantDivisor:
		return narrowed(k, "gofn.Quo("+x+", "+y+")")
	case operator == token.REM && !constantDivisor:
		return narrowed(k, "gofn.Rem("+x+", "+y+")")
	case operator == token.AND_NOT:
		return narrowed(k, x+".BitAnd("+y+".BitNot())")
	case compares:
		return plain()
	default:
		return narrowed(k, plain())
	}
}

// constant returns the Go source of an operand that must be a constant.
func (f *function) constant(e ast.Expr) string {
	c := f.pkg.TypesInfo.Types[e].Value
	if c == nil || c.ExactString() == `""` {
		return f.refuse(e, "%s must be a constant here, and not empty", types.ExprString(e))
	}
	return c.ExactString()
}
