// Calls one small method many times, and prints the nanoseconds that each call took.
//
//     Loop CALLS THREADS [LIBRARY]
import Glibc

open class Till {
    public let rate: Int
    public init(rate: Int) { self.rate = rate }
    @inline(never) open func price(_ count: Int) -> Int { (count &* rate) ^ (count >> 3) }
}

nonisolated(unsafe) public var makeTill: () -> Till = { Till(rate: 3) }

func nanoseconds() -> Int {
    var now: timespec = timespec()
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec * 1_000_000_000 + now.tv_nsec
}

let calls: Int = Int(CommandLine.arguments[1])!
var threads: [pthread_t] = Array(repeating: pthread_t(), count: Int(CommandLine.arguments[2])!)
if CommandLine.arguments.count > 3 {
    precondition(dlopen(CommandLine.arguments[3], RTLD_NOW) != nil)
}

let start: Int = nanoseconds()
for index: Int in threads.indices {
    pthread_create(
        &threads[index], nil,
        { (argument: UnsafeMutableRawPointer?) -> UnsafeMutableRawPointer? in
            let till: Till = makeTill()
            var sum: Int = 0
            for count: Int in 0..<Int(bitPattern: argument) { sum &+= till.price(count) }
            return UnsafeMutableRawPointer(bitPattern: sum)
        }, UnsafeMutableRawPointer(bitPattern: calls))
}
for thread: pthread_t in threads { pthread_join(thread, nil) }
print(Double(nanoseconds() - start) / Double(calls))
