// Package tpch has the 22 queries of the TPC-H specification, with its
// validation parameters, written in Egret. They check answers, not speed.
package tpch

import (
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
)

func money(name string) expr.NumCol { return col.Decimal(name, 15, 2) }

var (
	rKey, rName          = col.Int64("r_regionkey"), col.String("r_name")
	nKey, nName, nRegion = col.Int64("n_nationkey"), col.String("n_name"), col.Int64("n_regionkey")

	sKey, sName, sAddress, sNation = col.Int64("s_suppkey"), col.String("s_name"), col.String("s_address"), col.Int64("s_nationkey")
	sPhone, sBalance, sComment     = col.String("s_phone"), money("s_acctbal"), col.String("s_comment")

	cKey, cName, cAddress, cNation       = col.Int64("c_custkey"), col.String("c_name"), col.String("c_address"), col.Int64("c_nationkey")
	cPhone, cBalance, cSegment, cComment = col.String("c_phone"), money("c_acctbal"), col.String("c_mktsegment"), col.String("c_comment")

	pKey, pName, pMaker, pBrand = col.Int64("p_partkey"), col.String("p_name"), col.String("p_mfgr"), col.String("p_brand")
	pType, pSize, pContainer    = col.String("p_type"), col.Int64("p_size"), col.String("p_container")

	psPart, psSupplier, psAvailable, psCost = col.Int64("ps_partkey"), col.Int64("ps_suppkey"), col.Int64("ps_availqty"), money("ps_supplycost")

	oKey, oCustomer, oStatus, oTotal          = col.Int64("o_orderkey"), col.Int64("o_custkey"), col.String("o_orderstatus"), money("o_totalprice")
	oDate, oPriority, oShipPriority, oComment = col.Date("o_orderdate"), col.String("o_orderpriority"), col.Int64("o_shippriority"), col.String("o_comment")

	lOrder, lPart, lSupplier           = col.Int64("l_orderkey"), col.Int64("l_partkey"), col.Int64("l_suppkey")
	lQuantity, lPrice, lDiscount, lTax = money("l_quantity"), money("l_extendedprice"), money("l_discount"), money("l_tax")
	lReturn, lStatus, lInstruct, lMode = col.String("l_returnflag"), col.String("l_linestatus"), col.String("l_shipinstruct"), col.String("l_shipmode")
	lShipped, lCommitted, lReceived    = col.Date("l_shipdate"), col.Date("l_commitdate"), col.Date("l_receiptdate")
)

type database struct {
	region, nation, supplier, customer, part, partsupp, orders, lineitem expr.Table
}

// Queries returns the queries in order. Source says where to read these columns of a table.
func Queries(source func(table string, columns []expr.Column) connectors.Source) []expr.Table {
	table := func(name string, columns ...expr.Column) expr.Table {
		return expr.CreateSource(name, source(name, columns), columns...)
	}
	d := database{
		region:   table("region", rKey, rName),
		nation:   table("nation", nKey, nName, nRegion),
		supplier: table("supplier", sKey, sName, sAddress, sNation, sPhone, sBalance, sComment),
		customer: table("customer", cKey, cName, cAddress, cNation, cPhone, cBalance, cSegment, cComment),
		part:     table("part", pKey, pName, pMaker, pBrand, pType, pSize, pContainer),
		partsupp: table("partsupp", psPart, psSupplier, psAvailable, psCost),
		orders:   table("orders", oKey, oCustomer, oStatus, oTotal, oDate, oPriority, oShipPriority, oComment),
		lineitem: table("lineitem", lOrder, lPart, lSupplier, lQuantity, lPrice, lDiscount, lTax, lReturn, lStatus, lInstruct, lMode, lShipped, lCommitted, lReceived),
	}
	return []expr.Table{
		d.q1(), d.q2(), d.q3(), d.q4(), d.q5(), d.q6(), d.q7(), d.q8(), d.q9(), d.q10(), d.q11(),
		d.q12(), d.q13(), d.q14(), d.q15(), d.q16(), d.q17(), d.q18(), d.q19(), d.q20(), d.q21(), d.q22(),
	}
}
