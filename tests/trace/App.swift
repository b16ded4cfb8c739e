// A program to be traced. It runs the scenario named on the command line.
#if canImport(Glibc)
    import Glibc
#else
    import Darwin
#endif

public enum Refusal: Error { case closed(hour: Int) }

public protocol Priced { func cost() -> Int }

public struct Item: Priced {
    public var name: String
    public var weight: Double?
    @inline(never) public func cost() -> Int { name.utf8.count }
}

open class Till {
    public var partner: Till?
    @inline(never) public init() {}
    @inline(never) open func price(_ count: Int) -> Int { count &* 10 }
    @inline(never) open func checkout(_ count: Int) -> Int { (0..<count).reduce(0) { $0 &+ price($1) } }
    @inline(never) open func depth(_ n: Int) -> Int { n == 0 ? 0 : depth(n - 1) &* 3 % 1000 + 1 }
    @inline(never) open func nap() { usleep(30_000) }
    @inline(never) open func perform(_ action: () -> Void) -> Int {
        action()
        return price(1)
    }
    @inline(never) open func ping(_ n: Int) -> Int { n == 0 ? 7 : pong(n - 1) }
    @inline(never) open func pong(_ n: Int) -> Int { n == 0 ? 8 : ping(n - 1) }
    @inline(never) open func sell(_ item: Item, tags: [String], at hour: Int) throws -> (Bool, Double) {
        if hour < 9 { throw Refusal.closed(hour: hour) }
        return (tags.isEmpty, item.weight ?? 0)
    }
    @inline(never) open func choose(_ a: Int??, _ b: Int??, _ c: Int??) -> Int?? { a == nil ? b : c }
    @inline(never) open func fetch(_ x: Int) async -> Int {
        try? await Task.sleep(nanoseconds: 30_000_000)
        return price(x)
    }
    @inline(never) open func order(_ x: Int) async -> Int { await fetch(x) + fetch(x + 1) }
}

@inline(never) public func twice<Number: BinaryInteger>(_ x: Number) -> Number { x + x }
@inline(never) public func cost(of item: any Priced) -> Int { item.cost() }
@inline(never) public func leak() {
    let first: Till = makeTill()
    first.partner = makeTill()
    first.partner?.partner = first
}

nonisolated(unsafe) public var makeTill: () -> Till = { Till() }

extension Int {
    @inline(never) public func halved() -> Int { self / 2 }
}

func inThreads(_ count: Int, _ body: @escaping @convention(c) (UnsafeMutableRawPointer?) -> UnsafeMutableRawPointer?) {
    var threads: [pthread_t] = Array(repeating: pthread_t(), count: count)
    for index: Int in threads.indices { pthread_create(&threads[index], nil, body, nil) }
    for thread: pthread_t in threads { pthread_join(thread, nil) }
}

func symbol<Function>(_ name: String, in library: String? = nil) -> Function {
    unsafeBitCast(dlsym(dlopen(library, RTLD_NOW), name)!, to: Function.self)
}

@main
enum Main {
    static func main() async {
        let till: Till = makeTill()
        let count: Int = CommandLine.arguments.count > 2 ? Int(CommandLine.arguments[2]) ?? 0 : 0
        switch CommandLine.arguments[1] {
        case "calls":
            print(till.checkout(3), twice(count), cost(of: Item(name: "tea")), count.halved(), till.depth(4))
            till.nap()
            exit(3)
        case "many":
            print(till.checkout(count))
        case "deep":
            print(till.depth(count))
        case "tail":
            print(till.ping(count))
        case "values":
            _ = try? till.sell(Item(name: "a \"long\" name, past fifteen bytes", weight: 1.5), tags: ["é"], at: 10)
            _ = try? till.sell(Item(name: "tea"), tags: [], at: 3)
            _ = await till.fetch(4)
        case "optionals":
            _ = till.choose(nil, .some(nil), 2)
        case "async":
            let first: Task<Int, Never> = Task.detached { await makeTill().order(1) }
            print(await till.order(3), await first.value)
        case "threads":
            for _ in 0..<count {
                inThreads(4) { _ in UnsafeMutableRawPointer(bitPattern: makeTill().checkout(20_000)) }
            }
            inThreads(1) { _ in UnsafeMutableRawPointer(bitPattern: makeTill().perform { pthread_exit(nil) }) }
        case "objects":
            leak()
            for _ in 0..<10 { _ = makeTill().price(1) }
        case "crash":
            inThreads(1) { _ in
                let till: Till = makeTill()
                _ = till.checkout(30_000)
                return UnsafeMutableRawPointer(bitPattern: till.perform { fatalError("boom") })
            }
        case "kill":
            _ = till.checkout(30_000)
            _ = till.perform {
                usleep(50_000)
                kill(getpid(), SIGKILL)
            }
        case "fork":
            var child: pid_t = 0
            _ = till.perform { child = (symbol("fork") as @convention(c) () -> pid_t)() }
            _ = till.checkout(child == 0 ? 50_000 : 2)
            if child == 0 { exit(0) }
            var status: Int32 = -1
            waitpid(child, &status, 0)
            print(status)
        case "daemon":
            chdir("/")
            let mine: Int32 = open(CommandLine.arguments[2], O_WRONLY | O_CREAT, 0o600)
            for file: Int32 in 800..<1000 { dup2(mine, file) }
            print(till.checkout(50_000))
        case "plugin":
            print((symbol("plugin_run", in: CommandLine.arguments[2]) as @convention(c) () -> Int)())
        default:
            fatalError("no such scenario")
        }
    }
}
