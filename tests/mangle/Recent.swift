// Features whose manglings are rare in the toolchain's own libraries.

public struct Unique: ~Copyable {
    public consuming func finish() {}
    deinit {}
}

public struct Cell<Value: ~Copyable>: ~Copyable {
    public func peek(_ value: borrowing Value) {}
}

public protocol Store<Key, Value> {
    associatedtype Key: Hashable
    associatedtype Value: Sequence where Value.Element: Sequence
    func first(_ key: Key) -> Value.Element.Element?
}

@propertyWrapper public struct Clamped {
    public var wrappedValue: Int
    public var projectedValue: Clamped { self }
    public init(wrappedValue: Int) { self.wrappedValue = wrappedValue }
    public init(projectedValue: Clamped) { self = projectedValue }
}

public struct Gauge: Hashable, Codable {
    var raw = 0
    public var level: Int {
        @storageRestrictions(initializes: raw) init { raw = newValue }
        _read { yield raw }
        _modify { yield &raw }
    }
    public subscript<Index: Hashable>(index: Index) -> Int { raw }
    public dynamic func replaceable() {}
}

public class Base<Item> {
    @Clamped var limit = 1
    unowned let owner: AnyObject? = nil
    private init() {}
    public required init?(item: Item) throws {}
    public func take(_ item: Item) -> Self { self }
}

public class Derived: Base<Int> {
    public override func take(_ item: Int) -> Self { self }
}

public let (left, right) = (Gauge(), [Gauge()])
public func paths() -> [AnyKeyPath] { [\Gauge.level, \Gauge.[1], \Base<Int>.limit] }
public func wrapped(@Clamped value: Int) {}
public func pair() -> (some Hashable, some Sequence<Int>) { (1, [1]) }
public func open(_ store: any Store<Int, [[Int]]>) -> Any { store }
public func run(_ work: @isolated(any) () async -> Void, _ test: @autoclosure () -> Bool) async -> sending [Int] { [] }
public func zip<each A, each B>(_ a: repeat each A, b: repeat each B) -> (repeat (each A, each B)) {
    (repeat (each a, each b))
}
public func reabstract(_ body: @escaping @MainActor (Int) async throws -> Int) -> Any { body }
public func literal(_ text: _const String) {}

@inline(never) func show(_ text: String, _ number: Int, _ scale: Double, _ make: (Int) -> String) {
    print(text, make(number), scale)
}
@inline(never) func read(_ gauge: Gauge, _ path: KeyPath<Gauge, Int>) -> Int { gauge[keyPath: path] }
public func constants(_ gauge: Gauge) -> Int {
    show("1st", 3, 0.5) { "\($0)" }
    return read(gauge, \.level)
}

#if compiler(>=6.2)
    public struct Row<let count: Int, Element> {
        public var cells: InlineArray<count, Element>
        public func resized<let size: Int>(_: Row<size, Element>) {}
    }
    public func rows(_: Row<3, Int>, _: Row<-2, Int>, _: [4 of Int]) {}
    public func last<Element, let count: Int>(_: Row<count, Element>) {}
    nonisolated(nonsending) public func inherit(_ body: nonisolated(nonsending) @escaping @Sendable (Int) async -> Void)
        async -> Any
    { body }
    public func `a raw name`(`1 label`: Int) {}
    public func view(_ span: borrowing Span<Int>) {}
    @MainActor public class Window { isolated deinit {} }
#endif
