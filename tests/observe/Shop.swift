// A library with one method for each way of passing something.
public enum Refusal: Error, Equatable { case closed(Int) }

public struct Four: Equatable {
    public var a: Int, b: Int, c: Int, d: Int
}

public struct Wide: Equatable {
    public var words: (Int, Int, Int, Int, Int, Int)
    @inline(never) public static func == (x: Wide, y: Wide) -> Bool { x.words == y.words }
}

public struct Ledger {
    public var sum: Int = 0
    public init() {}
    @inline(never) public mutating func add(_ amount: Int) -> Int {
        sum += amount
        return sum
    }
}

open class Till {
    public let id: Int
    public var stored: Int = 0
    @inline(never) public init(id: Int) { self.id = id }

    @inline(never) open func price(_ count: Int) -> Int { count * 10 + id }
    @inline(never) open func label(for name: String, loud: Bool) -> String { loud ? name.uppercased() : name }
    @inline(never) open func four(_ x: Int) -> Four { Four(a: x, b: x + 1, c: x + 2, d: x + 3) }
    @inline(never) open func floats(_ x: Double) -> (Double, Double, Float, Double) { (x, x / 2, Float(x) / 4, x / 8) }
    @inline(never) open func wide(_ x: Int) -> Wide { Wide(words: (x, 2, 3, 4, 5, x + 1)) }
    @inline(never) open func bump(_ x: inout Int) { x += 1 }
    @inline(never) open func echo<Value>(_ value: Value) -> Value { value }
    @inline(never) open class func make() -> Int { 5 }
    @inline(never) open func depth(_ n: Int) -> Int { n == 0 ? 0 : depth(n - 1) &* 3 % 1000 + 1 }

    @inline(never) open func many(
        _ a: Int, _ b: Int, _ c: Int, _ d: Int, _ e: Int, _ f: Int, _ g: Int, _ h: Int, _ i: Int, _ j: String
    ) -> Int {
        [a, b, c, d, e, f, g, h, i, j.count].reduce(0) { $0 * 10 + $1 }
    }

    @inline(never) open func open(at hour: Int) throws -> Int {
        if hour < 9 { throw Refusal.closed(hour) }
        return hour
    }

    @inline(never) open func fetch(_ x: Int) async throws -> Int {
        try await Task.sleep(nanoseconds: 1_000_000)
        await Task.yield()
        if x < 0 { throw Refusal.closed(x) }
        return price(x)
    }

    open var total: Int {
        @inline(never) _read { yield stored }
        @inline(never) _modify {
            yield &stored
            stored += 100
        }
    }
}

@inline(never) public func twice<Number: BinaryInteger>(_ x: Number, unused: String) -> Number { x + x }

/// At -O this calls a clone, and not the entry.
public func callTwice(_ x: Int) -> Int { twice(x, unused: "") }

@inline(never) public func greet(_ ignored: [String], times: Int) { print("hello", times) }

/// At -O this leaves the register of the array as it finds it.
@inline(never) public func callGreet(_ leftover: Int, _ names: [String]) { greet(names, times: 2) }

public func makeTill(_ id: Int) -> Till { Till(id: id) }
