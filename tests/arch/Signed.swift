import _Concurrency

open class Base {
    open var total: Int
    public init(total: Int) { self.total = total }
    open func plain() {}
    open func later() async {}
    open class func shared() {}
}

open class Derived: Base {
    open override func plain() {}
    open override func later() async {}
    open func own() {}
}

public protocol Priced {
    func price()
    func priceLater() async
}

public struct Item: Priced {
    public func price() {}
    public func priceLater() async {}
}
