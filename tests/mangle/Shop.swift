// Declarations of every shape that a name or signature can take.

public struct Refusal: Error {}

public protocol Priced {
    associatedtype Amount
    func price(_ count: Int) -> Amount
    func price(_ name: String) -> Amount
}

open class Till: Priced {
    open var total = 0
    open weak var next: Till?
    open var watched = 0 { willSet { total = newValue } }
    public init(id: String) {}
    deinit { total = 0 }

    open func price(_ count: Int) -> Int { count }
    open func price(_ name: String) -> Int { name.count }
    open func close() -> Int { 1 }
    open func close() async -> Int { 2 }
    open func count() -> Int { 1 }
    open class func count() -> Int { 2 }
    open func scale(by factor: Int = 2, _ values: [Int]) -> [Int] { values.map { $0 * factor } }
    open func pay(_ coins: Int..., from purse: inout [String: Int], note: consuming String) async throws(Refusal) {}
    open func each(_ body: (Int) throws -> Void, later: @escaping () -> Void) rethrows {}
    open subscript(key key: String) -> Int? {
        get { nil }
        set {}
    }
    public func größe(für 名前: Int) -> Int { audit() }
    private func audit() -> Int { 0 }
    public func report() -> some Equatable { 1 }
    public func summary() -> some Equatable { "" }
    public func outer() -> Any {
        struct Local { func inner() {} }
        Local().inner()
        return Local()
    }
    // The mangler abbreviates the words that these repeat.
    public func tillShopTill(_: Till) {}
}

public struct Money {
    public static func * (left: Money, right: Money) -> Money { left }
    public static func + (left: Money, right: Money) -> Money { left }
    public static prefix func +++ (money: Money) -> Money { money }
    public static postfix func +++ (money: Money) -> Money { money }
    public static func ≈ (left: Money, right: Money) -> Bool { true }
}
prefix operator +++
postfix operator +++
infix operator ≈

public struct Box<Item> {
    public struct Lid<Label> {}
    public func map<Other: Hashable>(_ change: (Item) -> Other) -> Box<Other> { Box<Other>() }
    public func weigh() -> Int { 0 }
}

extension Box where Item == Int {
    public func weigh() -> Int { 1 }
}

extension Array {
    public func shelved() -> Int { count }
}

public class Safe<Item: ~Copyable> {}
public actor Clerk {}

public func hand(to clerk: isolated Clerk, _ till: sending Till) {}
public func pack<each Item>(_ items: repeat each Item) {}
public func mixed<First, each Rest>(_ first: First, _ rest: repeat each Rest) {}

public func types(
    _: Box<Int>.Lid<String>, _: (a: Int, Double), _: any Priced & AnyObject, _: any Sequence<Int>, _: Till.Type,
    _: any Error.Type, _: [Int: [String?]],
    _: @escaping @MainActor @Sendable (inout Int, String...) async throws -> Void,
    _: @convention(c) (Int32) -> Int32, _: any Till & Sendable, _: Task<Int, Never>, _: @escaping ((Int, Int)) -> Void
) {}

@inline(never) func largest<Item: Comparable>(_ items: [Item], _ unused: Int) -> Item? { items.max() }
@inline(never) func twice(_ body: () -> Int) -> Int { body() &+ body() }
public func useClones(_ items: [Int]) -> Int { twice { largest(items, items.count) ?? 0 } }
