public struct Size {
    public var width: Double
    public var height: Double
}

public enum StockError: Error {
    case notEnough
}

open class Shelf {
    public var count: Int
    public let name: String

    public init(name: String, count: Int) {
        self.name = name
        self.count = count
    }

    open func label() -> String { "\(count) \(name)" }
    public func size() -> Size { Size(width: 0.5 * Double(count), height: 2) }

    public func take(_ wanted: Int) throws {
        guard wanted <= count else { throw StockError.notEnough }
        count -= wanted
    }

    deinit { print("\(name) cleared") }
}

public final class ColdShelf: Shelf {
    public override func label() -> String { super.label() + ", chilled" }
}
