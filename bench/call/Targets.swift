// Functions that do almost nothing, so that a benchmark sees the cost of reaching them.

open class Meter {
    public let base: Int
    public init() { base = 1 }
    open func add(_ a: Int, _ b: Int) -> Int { base &+ a &+ b }
    open func scale(_ a: Double, _ b: Int32, _ c: Float) -> Double { a * Double(b) + Double(c) }
    open func sum(_ a: Int, _ b: Int, _ c: Int, _ d: Int, _ e: Int, _ f: Int, _ g: Int, _ h: Int, _ i: Int) -> Int {
        a &+ b &+ c &+ d &+ e &+ f &+ g &+ h &+ i
    }
}

public struct Point {
    public var x: Double
    public var y: Double
}

public func nothing() {}
public func flip(_ point: Point) -> Point { Point(x: point.y, y: point.x) }

public func addOften(_ meter: Meter, _ times: Int) -> Int {
    var total = 0
    for index in 0..<times { total &+= meter.add(index, 1) }
    return total
}
