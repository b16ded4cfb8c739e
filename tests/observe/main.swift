// Runs the scenario named on the command line, and prints what its observers saw.
import Shop
import Talon

func show(_ call: borrowing Invocation) {
    let arguments: [Any] = (try? call.arguments) ?? ["?"]
    print("->", call.name, (call.object as? Till)?.id ?? -1, arguments)
}

func showOutcome(_ call: borrowing Invocation) {
    print("<-", call.name, call.thrownError.map { "threw \($0)" } ?? String(describing: call.result ?? "?"))
}

@discardableResult
func watch(_ name: String, on object: AnyObject? = nil) throws -> HookHandle {
    try Talon.observe(name, on: object, before: show, after: showOutcome)
}

func attempt(_ name: String, before: Observer?) {
    do {
        try Talon.observe(name, before: before)
    } catch {
        print(error.kind, error.message)
    }
}

final class Dearer: Till {
    override func price(_ count: Int) -> Int { super.price(count) + 1000 }
}

final class Kiosk: Till {}

final class Witness: Sendable {
    deinit { print("released") }
}

func passEverything(_ till: Till) -> String {
    var number: Int = 1
    till.bump(&number)
    till.total += 1
    let refused: Int? = try? till.open(at: 3)
    let results: [Any] = [
        till.four(1), till.floats(8), till.wide(7), till.many(1, 2, 3, 4, 5, 6, 7, 8, 9, "abc"), number, till.total,
        till.echo([1.5]), refused as Any, till.depth(20_000), type(of: till).make(),
    ]
    return "\(results)"
}

let till: Till = makeTill(1)
switch CommandLine.arguments[1] {
case "values":
    let hook: HookHandle = try watch("Shop.Till.*")
    var number: Int = 4
    _ = till.price(3)
    _ = till.label(for: "tea", loud: true)
    _ = till.four(1)
    _ = till.many(1, 2, 3, 4, 5, 6, 7, 8, 9, "abc")
    _ = till.echo(2.5)
    till.bump(&number)
    _ = try? till.open(at: 3)
    _ = type(of: till).make()
    hook.remove()
    _ = till.price(3)
case "undisturbed":
    let plain: String = passEverything(makeTill(1))
    let noise: Observer = { _ in _ = "\(Double.random(in: 0...1) / 3)".count }
    try Talon.observe("Shop.*", before: noise, after: noise)
    print(passEverything(makeTill(1)) == plain, plain)
case "struct":
    let showSum: Observer = { print((try? $0.receiver as? Ledger)?.sum ?? -1) }
    try Talon.observe("Shop.Ledger.add(_:)", before: showSum, after: showSum)
    var ledger: Ledger = Ledger()
    _ = ledger.add(5)
case "one object":
    try watch("Shop.Till.price(_:)", on: till)
    print(makeTill(2).price(1), till.price(1))
case "subclass":
    try watch("Watcher.Kiosk.price(_:)")
    let tills: [Till] = [till, Kiosk(id: 2)]
    print(tills.map { $0.price(1) })
case "stacked":
    try watch("Shop.Till.price(_:)")
    try Talon.replace(Dearer.self)
    try watch("Shop.Till.price(_:)")
    print(till.price(1))
case "recursion":
    try Talon.observe("Shop.Till.price(_:)", before: { print("saw", ($0.object as! Till).price(2)) })
    print(till.price(1))
case "modify":
    let showStored: Observer = { print($0.name, ($0.object as! Till).stored) }
    try Talon.observe("Shop.Till.total.modify", before: showStored, after: showStored)
    try Talon.observe("Shop.Till.total.modify", after: showStored)
    func change(_ value: inout Int) {
        print("inside")
        value += 1
    }
    change(&till.total)
case "async":
    try watch("Shop.Till.fetch(_:)")
    try watch("Shop.Till.price(_:)")
    print(try await till.fetch(2))
    _ = try? await till.fetch(-1)
case "clones":
    try Talon.observe("Shop.twice(_:unused:)", before: { print("->", $0.name) }, after: { print("<-", $0.name) })
    try Talon.observe("Shop.Till.init(id:)", after: { print("made", ($0.result as? Till)?.id ?? -1) })
    print(callTwice(2), twice(Int8(3), unused: ""), makeTill(8).id, Till(id: 9).id)
case "ignored":
    try Talon.observe("Shop.greet(_:times:)") { (call: borrowing Invocation) in
        do { print(try call.argument(1, as: Int.self), try call.argument(0, as: [String].self)) } catch { print(error) }
    }
    callGreet(0x1230, ["Ann"])
case "scoped":
    do {
        let witness: Witness = Witness()
        let show: Observer = { _ in print(type(of: witness)) }
        _ = try Talon.withObserver(of: "Shop.Till.open(at:)", before: show) {
            try till.open(at: 1)
        }
    } catch {
        print(error)
    }
    print(try till.open(at: 10))
case "errors":
    attempt("Shop.Till.prise(_:)", before: show)
    attempt("Shop.Til.*", before: show)
    attempt("Shop.Till.price(_:)", before: nil)
    try Talon.observe("Shop.Till.price(_:)") { (call: borrowing Invocation) in
        do { _ = try call.argument(1, as: Int.self) } catch { print(error) }
        do { _ = try call.argument(0, as: String.self) } catch { print(error) }
        do { _ = try call.outcome() } catch { print(error) }
    } after: { _ in
    }
    _ = till.price(1)
case "trace":
    _ = till.price(1)
    for path: String in CommandLine.arguments[2...] {
        try Talon.startTrace(to: path, matching: ["Shop.*"], skipping: ["Shop.Till.four(_:)", "Shop.Four.*"])
        do { try Talon.startTrace(to: path) } catch { print(error) }
        _ = (till.price(1), till.price(2), till.four(1))
        try Talon.stopTrace()
        _ = till.price(3)
    }
    do { try Talon.stopTrace() } catch { print(error) }
default:
    fatalError("no such scenario")
}
