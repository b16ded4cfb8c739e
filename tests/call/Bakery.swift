// The functions that the tests of calls, values and handlers name.
#if canImport(Darwin)
    import Darwin
#else
    import Glibc
#endif

nonisolated(unsafe) var ovens = 0
public func liveOvens() -> Int { ovens }

nonisolated(unsafe) var rings = 0
public func ring() { rings += 1 }
public func ringsSoFar() -> Int { rings }
public func jam() throws { throw Trouble.cold(degrees: rings) }

public enum Trouble: Error {
    case cold(degrees: Int)
    case burnt(String)
}

open class Oven: CustomStringConvertible, @unchecked Sendable {
    public var label = "plain"
    public var heat = 200
    public init() { ovens += 1 }
    deinit { ovens -= 1 }
    public var description: String { "an oven at \(heat)" }

    open func minutes(_ loaves: Int) -> Int { loaves * 10 }
    open func sibling() -> Oven { Oven() }
    open class func rating() -> Int { 1 }
    public final func mix(_ a: Int8, _ b: Double, _ c: Bool, _ d: Float) -> Double { c ? Double(a) * b + Double(d) : 0 }
    public func rename(_ name: consuming String) { label = name }
    public func same() -> Self { self }
    public subscript(shelf: String) -> String {
        get { label + shelf }
        set { label = newValue + shelf }
    }
    public var checked: Int {
        get throws { if heat < 100 { throw Trouble.cold(degrees: heat) } else { heat } }
    }
    public var settled: Int { get async { heat } }
    public func bake(_ what: String) throws -> String {
        if heat > 300 { throw Trouble.burnt(what) }
        return "baked " + what
    }
    public func preheat(_ degrees: Int) throws(Trouble) -> Double {
        if degrees < 100 { throw .cold(degrees: degrees) }
        return Double(degrees) / 2
    }
    open func prove(_ dough: String) async throws -> String {
        await Task.yield()
        if dough.isEmpty { throw Trouble.cold(degrees: 4) }
        return "risen " + dough
    }
    open func sum(_ a: Int, _ b: Int, _ c: Int, _ d: Int, _ e: Int, _ f: Int, _ g: Int, _ h: Int, _ i: Int, _ j: Int)
        async -> Int
    {
        a + b + c + d + e + f + g + h + i + j
    }
}

public final class FanOven: Oven, @unchecked Sendable {
    override public func minutes(_ loaves: Int) -> Int { loaves * 7 }
    override public func sibling() -> FanOven { FanOven() }
    override public class func rating() -> Int { 2 }
}

open class Shelf<Item> {
    public init() {}
    open func double(_ item: Item) -> [Item] { [item, item] }
}

public final class NumberShelf: Shelf<Int> {
    override public func double(_ item: Int) -> [Int] { [item * 2] }
}

public actor Till {
    var total = 0
    public init() {}
    public func add(_ amount: Int) async -> Int {
        total += amount
        return total
    }
}

public protocol Priced { func price(_ count: Int) -> Int }
extension Priced { public func dozen() -> Int { price(12) } }

public struct Loaf: Priced {
    public var cost: Int
    public var name: String
    public init(cost: Int, name: String) { (self.cost, self.name) = (cost, name) }
    public func price(_ count: Int) -> Int { cost * count }
    public mutating func raise(_ amount: Int) { cost += amount }
}

public struct Key: ~Copyable {
    var teeth = 5
    public init() { ovens += 1 }
    deinit { ovens -= 1 }
}

public func borrow(_ key: borrowing Key) -> Int { key.teeth }
public func consume(_ key: consuming Key) {}
public func total(_ numbers: Int...) -> Int { numbers.reduce(0, +) }
public func shout(_ words: [String]) -> [String] { words.map { $0.uppercased() } }
public func length(_ text: String?) -> Int { text?.count ?? -1 }
public func name(of value: Any) -> String { "\(type(of: value))" }
public func cheapest() -> any Priced { Loaf(cost: 1, name: "roll") }
public func special() -> some Priced { Loaf(cost: 9, name: "rye") }
public func cheaper<T: Priced>(_ a: T, _ b: T) -> T { a.price(1) < b.price(1) ? a : b }
/// An imported struct has metadata only in a module that asks for it.
public func timeType() -> Any.Type { timespec.self }
public func wait(_ time: timespec) -> timespec { timespec(tv_sec: time.tv_nsec, tv_nsec: time.tv_sec) }
public func heat(of oven: Oven?, _ other: AnyObject) -> Int { oven === other ? oven!.heat : 0 }
public func each<each T>(_ values: repeat each T) {}
public func kind(_ type: Int.Type?) {}

public func adder(_ amount: Int) -> (Int) -> Int { { $0 + amount } }
public func twice(_ step: (String) throws -> String) rethrows -> String { try step(step("a")) }
public func later(_ step: @escaping @Sendable (Int) async -> Int) async -> Int { await step(1) + step(2) }
public func apply<T, U>(_ value: T, _ change: (T) throws -> U) rethrows -> U { try change(value) }
public func identity<T>(_ value: T) -> T { value }

// Swift's own calls, for handlers to catch.

public func minutes(in oven: Oven, _ loaves: Int) -> Int { oven.minutes(loaves) }
public func attempt(_ oven: Oven) -> String {
    do { return try oven.bake("bread") + " \(try oven.preheat(200))" } catch { return "caught \(error)" }
}
public func attemptLater(_ oven: Oven) async -> String {
    do { return try await oven.prove("dough") } catch { return "caught \(error)" }
}
public func sumOften(_ oven: Oven, _ times: Int) async -> Int {
    var total = 0
    for _ in 0..<times { total += await oven.sum(1, 2, 3, 4, 5, 6, 7, 8, 9, 10) }
    return total
}
