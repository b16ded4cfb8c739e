public protocol Priced {
    func price(_ count: Int) -> Int
}

public final class Till: Priced {
    var total = 0

    public init() {}

    public func price(_ count: Int) -> Int {
        total += count
        return total * 3
    }
}

open class Drawer: CustomStringConvertible {
    open var description: String { "drawer" }
}

public struct Receipt: ~Copyable {
    var number = 0
}

@inline(never) public func checkout(_ till: Till) -> Int {
    till.price(4) + 1
}
