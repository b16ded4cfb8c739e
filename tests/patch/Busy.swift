// A program that runs much of Foundation and the standard library, and has many small functions of its own.
import Foundation

protocol Shape {
    var sides: Int { get }
    var isRound: Bool { get }
    func area() -> Double
    func touch()
}

class Base: Shape {
    var scale: Double = 1
    var count: Int = 0
    var flag: Bool = false
    var sides: Int { 0 }
    var isRound: Bool { false }
    func area() -> Double { 0 }
    func touch() {}
    func same(_ value: Int) -> Int { value }
    func next(_ value: Int) -> Int { value &+ 1 }
}

final class Square: Base {
    override var sides: Int { 4 }
    override func area() -> Double { scale * scale }
    override func touch() { count += 1 }
}

final class Disc: Base {
    override var isRound: Bool { true }
    override func area() -> Double { scale * scale * .pi }
    override func next(_ value: Int) -> Int { value &* 2 }
}

enum Colour: String, Codable, CaseIterable {
    case red, green, blue
}

struct Order: Codable, Hashable {
    var id: Int
    var colour: Colour
    var price: Decimal
    var placed: Date
    var tags: [String]
}

indirect enum Expression {
    case number(Int)
    case sum(Expression, Expression)
    case negated(Expression)

    var value: Int {
        switch self {
        case .number(let number): number
        case .sum(let left, let right): left.value + right.value
        case .negated(let inner): -inner.value
        }
    }
}

actor Counter {
    var total: Int = 0
    func add(_ amount: Int) { total += amount }
}

@inline(never) func gcd(_ a: UInt, _ b: UInt) -> UInt { b == 0 ? a : gcd(b, a % b) }

@inline(never) func depth(_ n: Int) async -> Int { n == 0 ? 0 : await depth(n - 1) + 1 }

let orders: [Order] = (0..<200).map {
    Order(
        id: $0, colour: Colour.allCases[$0 % 3], price: Decimal($0) / 8,
        placed: Date(timeIntervalSince1970: Double($0) * 86400), tags: ["größe", "値\($0)"])
}
let encoder = JSONEncoder()
encoder.outputFormatting = .sortedKeys
encoder.dateEncodingStrategy = .iso8601
let decoder = JSONDecoder()
decoder.dateDecodingStrategy = .iso8601
let json: Data = try encoder.encode(orders)
print(json.count, try decoder.decode([Order].self, from: json) == orders, Set(orders).count)
print(try PropertyListEncoder().encode(orders[0].tags).count, json.prefix(30).base64EncodedString())
print((try? decoder.decode(Order.self, from: Data("{\"id\": []}".utf8))) == nil)

let formatter = DateFormatter()
formatter.locale = Locale(identifier: "de_DE")
formatter.timeZone = TimeZone(identifier: "UTC")
formatter.dateStyle = .full
print(formatter.string(from: orders[77].placed), String(format: "%8.3f", 2.0.squareRoot()))
print(URLComponents(string: "https://example.com/a b?q=1#x")?.path ?? "", "a,b,,c".components(separatedBy: ","))
let pattern = try NSRegularExpression(pattern: "[0-9]+")
print(pattern.numberOfMatches(in: String(decoding: json, as: UTF8.self), range: NSRange(location: 0, length: 500)))
print("item 42 of 99".matches(of: try Regex("\\d+")).map(\.range).count, Mirror(reflecting: orders[1]).children.count)

let shapes: [Base] = [Base(), Square(), Disc()]
for shape in shapes {
    shape.touch()
    shape.flag.toggle()
    print(shape.sides, shape.isRound, shape.area(), shape.same(3), shape.next(3), shape.count, shape.flag)
}
print(Expression.sum(.number(5), .negated(.number(7))).value, gcd(UInt(json.count) * 12, 18))

let counter = Counter()
await withTaskGroup(of: Void.self) { group in
    for amount in 1...50 {
        group.addTask { await counter.add(await depth(amount)) }
    }
}
print(await counter.total)
