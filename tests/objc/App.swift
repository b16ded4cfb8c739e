@_silgen_name("checkout") func checkout() -> Int

func shop() { print(checkout()) }

shop()
