// Declarations to look up. It is built three ways, under three module names.

#if canImport(Glibc)
    import Glibc
#else
    import Darwin
#endif

public protocol Priced {
    associatedtype Unit
    func price() -> Int
    var label: String { get }
    func discount() -> Int
}
extension Priced {
    public func discount() -> Int { 0 }
    public func twice() -> Int { 2 * price() }
}
public protocol Counted {}
public protocol Awake: AnyObject {}

open class Till: Counted {
    public struct Drawer {}
    public var total: Int = 0 { didSet { changes += 1 } }
    public private(set) var changes: Int = 0
    public init() {}
    public convenience init(total: Int) {
        self.init()
        self.total = total
    }
    open func price(_ count: Int) -> Int { [1, 2, 3].map { $0 * count }.reduce(total, +) }
    open func scan(_ code: Int) -> Int { code + 1 }
    open func scan(_ name: String) -> Int { name.count }
    open func fetch() async -> Int { total + 7 }
    open func narrow(_ value: Int) -> Int? { value }
    open class func make() -> Int { 3 }
    open var remote: Int { get async { await fetch() } }
    public final func close() -> Int { total + 11 }
    public subscript(row: Int) -> Int {
        get { row + total }
        set { total = newValue }
    }
    func unused() -> Int { total + 13 }
}

public class Express: Till {
    public override func price(_ count: Int) -> Int { count * 17 }
    public override func fetch() async -> Int { total + 19 }
    public override func narrow(_ value: Int?) -> Int { value ?? 23 }
}
public class SelfService: Express {}

class Backroom: Till {
    override func price(_ count: Int) -> Int { count * 29 }
    func audit() -> Int { total * 31 }
}
class Vault: Backroom {
    override func audit() -> Int { total * 37 }
}
public func backroom(_ locked: Bool) -> Till { locked ? Vault() : Backroom() }
public func audit(_ till: Till) -> Int { (till as? Backroom)?.audit() ?? 0 }

public struct Ledger: Priced, Counted {
    public typealias Unit = Double
    public var sum: Int
    public func price() -> Int { sum * 41 }
    public var label: String { "ledger" }
}
extension Int {
    public func taxed() -> Int { self * 43 }
}

public class Box<Item> {
    public struct Lid<Colour> {}
    public class Tag {}
}
public struct Keyed<Key: Hashable> {}
private class Secret {}
public struct Überweisung {}

public func shaped<Value: Priced>(_ value: Value, _ unit: Value.Unit, _ all: [Value.Unit?]) {}

/// Each spelling, with the type that the compiler gives for it.
private func spellings() -> [(StaticString, Any.Type)] {
    class Local {}
    return [
        ("Catalog.Till", Till.self),
        ("Catalog.Till.Drawer", Till.Drawer.self),
        ("Catalog.Secret", Secret.self),
        ("Catalog.Local", Local.self),
        ("Catalog.Überweisung", Überweisung.self),
        ("Catalog.Box<Swift.Int>", Box<Int>.self),
        ("Catalog.Box<Catalog.Secret>.Tag", Box<Secret>.Tag.self),
        ("Catalog.Box<Int>.Lid<[String]>", Box<Int>.Lid<[String]>.self),
        ("Catalog.Keyed<String>", Keyed<String>.self),
        ("__C.timespec", timespec.self),
        ("div_t", div_t.self),
        ("Int", Int.self),
        ("Int??", Int??.self),
        ("[String: [Int?]]", [String: [Int?]].self),
        ("Set<UInt8>", Set<UInt8>.self),
        ("String.Index", String.Index.self),
        ("Void", Void.self),
        ("(Int)", Int.self),
        ("(Int, Int, label: Bool)", (Int, Int, label: Bool).self),
        ("() -> Void", (() -> Void).self),
        ("((Int, Int)) -> Int", (((Int, Int)) -> Int).self),
        ("(inout Int, String) async throws -> Bool", ((inout Int, String) async throws -> Bool).self),
        ("@Sendable (Int) -> Int", (@Sendable (Int) -> Int).self),
        ("Any", Any.self),
        ("AnyObject", AnyObject.self),
        ("any Error", (any Error).self),
        ("any Catalog.Counted & Catalog.Awake", (any Counted & Awake).self),
        ("Catalog.Till & Catalog.Awake", (Till & Awake).self),
        ("Catalog.Till.Type", Till.Type.self),
        ("any Catalog.Counted.Type", (any Counted.Type).self),
        ("$s7Catalog4TillCN", Till.self),
        ("7Catalog3BoxCySiG", Box<Int>.self),
        ("$sSaySSGD", [String].self),
    ]
}

/// The type at `index`, and its spelling; nil after the last.
@_cdecl("catalog_spelling")
public func spelling(_ index: Int, _ name: UnsafeMutablePointer<UnsafeRawPointer>) -> UnsafeRawPointer? {
    let all: [(StaticString, Any.Type)] = spellings()
    guard index < all.count else { return nil }
    name.pointee = UnsafeRawPointer(all[index].0.utf8Start)
    return unsafeBitCast(all[index].1, to: UnsafeRawPointer.self)
}
