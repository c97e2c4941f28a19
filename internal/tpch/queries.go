package tpch

import (
	"time"

	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

var (
	discounted = lPrice.Mul(lit.Int(1).Sub(lDiscount))
	overdue    = lReceived.Gt(lCommitted)

	revenue     = col.Decimal("revenue", 38, 4)
	year, tally = col.Int32("year"), col.Int64("tally")
)

func is(c expr.StrCol, text string) expr.Bool { return c.Eq(lit.String(text)) }

// within reports whether a date falls in so many months from the first of a month.
func within(date expr.DateCol, year int, month time.Month, months int) expr.Bool {
	first := lit.Date(year, month, 1)
	return date.Ge(first).And(date.Lt(first.AddMonths(months)))
}

func (d database) nationsOf(region string) expr.Table {
	return d.nation.Join(d.region.Filter(is(rName, region)), nRegion.Eq(rKey))
}

func (d database) suppliersOf(nation string) expr.Table {
	return d.supplier.SemiJoin(d.nation.Filter(is(nName, nation)), sNation.Eq(nKey))
}

// q1 is the pricing summary report.
func (d database) q1() expr.Table {
	return d.lineitem.Filter(lShipped.Le(lit.Date(1998, time.December, 1).AddDays(lit.Int(-90)))).
		GroupBy(lReturn, lStatus).
		Agg(lQuantity.Sum().As("quantity"), lPrice.Sum().As("price"), discounted.Sum().As("discounted"),
			discounted.Mul(lit.Int(1).Add(lTax)).Sum().As("charged"),
			lQuantity.Mean().As("mean_quantity"), lPrice.Mean().As("mean_price"), lDiscount.Mean().As("mean_discount"), expr.Count().As("items")).
		OrderBy(lReturn.Asc(), lStatus.Asc())
}

// q2 finds the supplier with the least cost.
func (d database) q2() expr.Table {
	offers := d.partsupp.Join(d.supplier, psSupplier.Eq(sKey)).Join(d.nationsOf("EUROPE"), sNation.Eq(nKey))
	rivals := offers.View()
	return offers.Join(d.part.Filter(pSize.In(15), pType.Like("%BRASS")), psPart.Eq(pKey)).
		Filter(psCost.Eq(expr.Scalar(rivals, psCost.Min(), pKey.Eq(psPart.Of(rivals))))).
		Select(sBalance, sName, nName, pKey, pMaker, sAddress, sPhone, sComment).
		OrderBy(sBalance.Desc(), nName.Asc(), sName.Asc(), pKey.Asc()).Limit(100)
}

// q3 finds the unshipped orders of most value.
func (d database) q3() expr.Table {
	today := lit.Date(1995, time.March, 15)
	return d.lineitem.Filter(lShipped.Gt(today)).
		Join(d.orders.Filter(oDate.Lt(today)), lOrder.Eq(oKey)).
		Join(d.customer.Filter(is(cSegment, "BUILDING")), oCustomer.Eq(cKey)).
		GroupBy(lOrder, oDate, oShipPriority).Agg(revenue.Set(discounted.Sum())).
		Select(lOrder, revenue, oDate, oShipPriority).
		OrderBy(revenue.Desc(), oDate.Asc()).Limit(10)
}

// q4 counts late orders by priority.
func (d database) q4() expr.Table {
	return d.orders.Filter(within(oDate, 1993, time.July, 3), expr.Exists(d.lineitem.Filter(overdue), lOrder.Eq(oKey))).
		GroupBy(oPriority).Agg(expr.Count().As("orders")).OrderBy(oPriority.Asc())
}

// q5 is the revenue through local suppliers.
func (d database) q5() expr.Table {
	return d.lineitem.Join(d.orders.Filter(within(oDate, 1994, time.January, 12)), lOrder.Eq(oKey)).
		Join(d.customer, oCustomer.Eq(cKey)).
		Join(d.supplier, lSupplier.Eq(sKey), cNation.Eq(sNation)).
		Join(d.nationsOf("ASIA"), sNation.Eq(nKey)).
		GroupBy(nName).Agg(revenue.Set(discounted.Sum())).OrderBy(revenue.Desc())
}

// q6 is the revenue that small discounts gave away.
func (d database) q6() expr.Table {
	return d.lineitem.
		Filter(within(lShipped, 1994, time.January, 12), lDiscount.Between(lit.Decimal("0.05"), lit.Decimal("0.07")), lQuantity.Lt(lit.Int(24))).
		Agg(revenue.Set(lPrice.Mul(lDiscount).Sum()))
}

// q7 is the volume shipped between two nations.
func (d database) q7() expr.Table {
	from, to := col.String("seller"), col.String("buyer")
	pair := d.nation.Filter(nName.In("FRANCE", "GERMANY"))
	sellers := d.supplier.Join(pair, sNation.Eq(nKey)).Select(sKey, from.Set(nName))
	buyers := d.customer.Join(pair, cNation.Eq(nKey)).Select(cKey, to.Set(nName))
	return d.lineitem.Filter(within(lShipped, 1995, time.January, 24)).
		Join(sellers, lSupplier.Eq(sKey)).Join(d.orders, lOrder.Eq(oKey)).Join(buyers, oCustomer.Eq(cKey), from.Ne(to)).
		GroupBy(from, to, year.Set(lShipped.Year())).Agg(revenue.Set(discounted.Sum())).
		OrderBy(from.Asc(), to.Asc(), year.Asc())
}

// q8 is one nation's share of a market.
func (d database) q8() expr.Table {
	buyers := d.customer.SemiJoin(d.nationsOf("AMERICA"), cNation.Eq(nKey))
	return d.lineitem.Join(d.part.Filter(is(pType, "ECONOMY ANODIZED STEEL")), lPart.Eq(pKey)).
		Join(d.orders.Filter(within(oDate, 1995, time.January, 24)), lOrder.Eq(oKey)).
		Join(buyers, oCustomer.Eq(cKey)).Join(d.supplier, lSupplier.Eq(sKey)).Join(d.nation, sNation.Eq(nKey)).
		GroupBy(year.Set(oDate.Year())).
		Agg(discounted.Sum().Where(is(nName, "BRAZIL")).FillNull(lit.Int(0)).Div(discounted.Sum()).As("share")).
		OrderBy(year.Asc())
}

// q9 is the profit on a line of parts.
func (d database) q9() expr.Table {
	return d.lineitem.Join(d.part.Filter(pName.Like("%green%")), lPart.Eq(pKey)).
		Join(d.partsupp, lPart.Eq(psPart), lSupplier.Eq(psSupplier)).
		Join(d.orders, lOrder.Eq(oKey)).Join(d.supplier, lSupplier.Eq(sKey)).Join(d.nation, sNation.Eq(nKey)).
		GroupBy(nName, year.Set(oDate.Year())).Agg(discounted.Sub(psCost.Mul(lQuantity)).Sum().As("profit")).
		OrderBy(nName.Asc(), year.Desc())
}

// q10 finds the customers who returned the most.
func (d database) q10() expr.Table {
	return d.lineitem.Filter(is(lReturn, "R")).Join(d.orders.Filter(within(oDate, 1993, time.October, 3)), lOrder.Eq(oKey)).
		GroupBy(oCustomer).Agg(revenue.Set(discounted.Sum())).
		Join(d.customer, oCustomer.Eq(cKey)).Join(d.nation, cNation.Eq(nKey)).
		Select(cKey, cName, revenue, cBalance, nName, cAddress, cPhone, cComment).
		OrderBy(revenue.Desc()).Limit(20)
}

// q11 finds the most important stock.
func (d database) q11() expr.Table {
	value, worth := col.Decimal("value", 38, 2), psCost.Mul(psAvailable).Sum()
	stock := d.partsupp.SemiJoin(d.suppliersOf("GERMANY"), psSupplier.Eq(sKey))
	return stock.GroupBy(psPart).Agg(value.Set(worth)).
		Filter(value.Gt(expr.Scalar(stock, worth).Mul(lit.Decimal("0.0001")))).OrderBy(value.Desc())
}

// q12 counts late items by how they were shipped.
func (d database) q12() expr.Table {
	urgent := oPriority.In("1-URGENT", "2-HIGH")
	return d.lineitem.Filter(lMode.In("MAIL", "SHIP"), overdue, lShipped.Lt(lCommitted), within(lReceived, 1994, time.January, 12)).
		Join(d.orders, lOrder.Eq(oKey)).
		GroupBy(lMode).Agg(expr.Count().Where(urgent).As("high"), expr.Count().Where(urgent.Not()).As("low")).
		OrderBy(lMode.Asc())
}

// q13 counts customers by their count of orders.
func (d database) q13() expr.Table {
	customers := col.Int64("customers")
	return d.customer.LeftJoin(d.orders, cKey.Eq(oCustomer), oComment.Like("%special%requests%").Not()).
		GroupBy(cKey).Agg(tally.Set(oKey.Count())).
		GroupBy(tally).Agg(customers.Set(expr.Count())).
		OrderBy(customers.Desc(), tally.Desc())
}

// q14 is the share of revenue from promotions.
func (d database) q14() expr.Table {
	return d.lineitem.Filter(within(lShipped, 1995, time.September, 1)).Join(d.part, lPart.Eq(pKey)).
		Agg(discounted.Sum().Where(pType.Like("PROMO%")).Div(discounted.Sum()).Mul(lit.Int(100)).As("percent"))
}

// q15 finds the top supplier.
func (d database) q15() expr.Table {
	sales := d.lineitem.Filter(within(lShipped, 1996, time.January, 3)).GroupBy(lSupplier).Agg(revenue.Set(discounted.Sum()))
	return d.supplier.Join(sales.Filter(revenue.Eq(expr.Scalar(sales, revenue.Max()))), sKey.Eq(lSupplier)).
		Select(sKey, sName, sAddress, sPhone, revenue).OrderBy(sKey.Asc())
}

// q16 counts the suppliers of each kind of part.
func (d database) q16() expr.Table {
	parts := d.part.Filter(is(pBrand, "Brand#45").Not(), pType.Like("MEDIUM POLISHED%").Not(), pSize.In(49, 14, 23, 45, 19, 3, 36, 9))
	return d.partsupp.Filter(psSupplier.InTable(d.supplier.Filter(sComment.Like("%Customer%Complaints%")), sKey).Not()).
		Join(parts, psPart.Eq(pKey)).
		GroupBy(pBrand, pType, pSize).Agg(tally.Set(psSupplier.CountDistinct())).
		OrderBy(tally.Desc(), pBrand.Asc(), pType.Asc(), pSize.Asc())
}

// q17 is the yearly revenue from small orders.
func (d database) q17() expr.Table {
	others := d.lineitem.View()
	return d.lineitem.Join(d.part.Filter(is(pBrand, "Brand#23"), is(pContainer, "MED BOX")), lPart.Eq(pKey)).
		Filter(lQuantity.Lt(expr.Scalar(others, lQuantity.Mean(), pKey.Eq(lPart.Of(others))).Mul(lit.Float(0.2)))).
		Agg(lPrice.Sum().Div(lit.Int(7)).As("yearly"))
}

// q18 finds the customers with the largest orders.
func (d database) q18() expr.Table {
	quantity := col.Decimal("quantity", 38, 2)
	return d.lineitem.GroupBy(lOrder).Agg(quantity.Set(lQuantity.Sum())).Filter(quantity.Gt(lit.Int(300))).
		Join(d.orders, lOrder.Eq(oKey)).Join(d.customer, oCustomer.Eq(cKey)).
		Select(cName, cKey, oKey, oDate, oTotal, quantity).
		OrderBy(oTotal.Desc(), oDate.Asc()).Limit(100)
}

// q19 is the revenue from three kinds of part that were delivered in person.
func (d database) q19() expr.Table {
	kind := func(brand string, quantity, size int64, containers ...string) expr.Bool {
		return is(pBrand, brand).And(pContainer.In(containers...)).
			And(lQuantity.Between(lit.Int(quantity), lit.Int(quantity+10))).And(pSize.Between(lit.Int(1), lit.Int(size)))
	}
	return d.lineitem.Filter(lMode.In("AIR", "AIR REG"), is(lInstruct, "DELIVER IN PERSON")).Join(d.part, lPart.Eq(pKey)).
		Filter(kind("Brand#12", 1, 5, "SM CASE", "SM BOX", "SM PACK", "SM PKG").
			Or(kind("Brand#23", 10, 10, "MED BAG", "MED BOX", "MED PKG", "MED PACK")).
			Or(kind("Brand#34", 20, 15, "LG CASE", "LG BOX", "LG PACK", "LG PKG"))).
		Agg(revenue.Set(discounted.Sum()))
}

// q20 finds suppliers with too much of some parts.
func (d database) q20() expr.Table {
	shipped := expr.Scalar(d.lineitem.Filter(within(lShipped, 1994, time.January, 12)), lQuantity.Sum(), lPart.Eq(psPart), lSupplier.Eq(psSupplier))
	excess := d.partsupp.Filter(psPart.InTable(d.part.Filter(pName.Like("forest%")), pKey), psAvailable.Gt(shipped.Mul(lit.Decimal("0.5"))))
	return d.suppliersOf("CANADA").Filter(sKey.InTable(excess, psSupplier)).Select(sName, sAddress).OrderBy(sName.Asc())
}

// q21 finds suppliers who alone kept an order waiting.
func (d database) q21() expr.Table {
	late := d.lineitem.Filter(overdue)
	blamed := late.Join(d.suppliersOf("SAUDI ARABIA"), lSupplier.Eq(sKey)).Join(d.orders.Filter(is(oStatus, "F")), lOrder.Eq(oKey)).Select(oKey, sKey, sName)
	fromAnother := func(items expr.Table) expr.Bool { return expr.Exists(items, lOrder.Eq(oKey), lSupplier.Ne(sKey)) }
	return blamed.Filter(fromAnother(d.lineitem), fromAnother(late).Not()).
		GroupBy(sName).Agg(tally.Set(expr.Count())).
		OrderBy(tally.Desc(), sName.Asc()).Limit(100)
}

// q22 finds where wealthy customers have placed no order.
func (d database) q22() expr.Table {
	country := col.String("country")
	abroad := d.customer.Mutate(country.Set(cPhone.Substr(lit.Int(0), lit.Int(2)))).Filter(country.In("13", "31", "23", "29", "30", "18", "17"))
	return abroad.
		Filter(cBalance.Gt(expr.Scalar(abroad, cBalance.Mean().Where(cBalance.Gt(lit.Int(0))))), expr.Exists(d.orders, oCustomer.Eq(cKey)).Not()).
		GroupBy(country).Agg(expr.Count().As("customers"), cBalance.Sum().As("balance")).
		OrderBy(country.Asc())
}
