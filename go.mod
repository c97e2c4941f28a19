module github.com/egret/egret

go 1.26.0
