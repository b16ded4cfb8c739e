public struct Point {
    public var x: Double
    public var y: Double
}

public struct Wide {
    public var a: Int, b: Int, c: Int, d: Int, e: Int
}

open class Counter {
    public var total = 0

    public init() {}

    open func add(_ amount: Int) -> Int {
        total += amount
        return total
    }

    open func mix(_ a: Int8, _ b: Float, _ c: Int, _ d: Double, _ e: Int32, _ f: Int, _ g: Int, _ h: Int16, _ i: Int)
        -> Double
    {
        Double(Int(a) + c + Int(e) + f + g + Int(h) + i + total) + Double(b) + d
    }

    open func flip(_ point: Point) -> Point { Point(x: point.y, y: point.x + Double(total)) }

    open func reverse(_ wide: Wide) -> Wide { Wide(a: wide.e, b: wide.d, c: total, d: wide.b, e: wide.a) }

    open class func limit() -> Int8 { -3 }

    open func name() -> String { "counter" }

    open func risky() throws {}
}

open class Doubler: Counter {
    open override func add(_ amount: Int) -> Int { super.add(amount * 2) }
}

public final class Counting: Counter {
    public override func add(_ amount: Int) -> Int {
        hookCalls += 1
        return super.add(amount)
    }
}

nonisolated(unsafe) var hookCalls = 0

@_cdecl("hook_calls") public func readHookCalls() -> Int { hookCalls }

@_cdecl("add_from_swift") public func addFromSwift(_ counter: UnsafeRawPointer) -> Int {
    Unmanaged<Counter>.fromOpaque(counter).takeUnretainedValue().add(1)
}
