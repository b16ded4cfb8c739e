import Shop

extension Till {
    func halfPrice(_ count: Int) -> Int { price(count) / 2 }
}
