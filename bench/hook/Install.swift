// Prints what installing hooks costs. bench_hook.py writes the classes, and `hooks`, a list of their hook classes.
import Foundation
import Talon

func privateKilobytes() -> Double {
    let status: String = (try? String(contentsOfFile: "/proc/self/status", encoding: .utf8)) ?? ""
    return Double(status.components(separatedBy: "RssAnon:").last?.split(whereSeparator: \.isWhitespace).first ?? "")!
}

func microseconds(_ work: () throws -> Void) rethrows -> Double {
    try ContinuousClock().measure(work) / .microseconds(1)
}

func median(_ values: [Double]) -> Double { values.sorted()[values.count / 2] }

@main struct Main {
    static func main() throws {
        _ = (privateKilobytes(), microseconds {}, hooks)
        let before: Double = privateKilobytes()
        var handles: [HookHandle] = []
        let times: [Double] = try hooks.map { hook in try microseconds { handles.append(try Talon.replace(hook)) } }
        print("first", times[0])
        print("later", median(Array(times.dropFirst())))
        print("memory", privateKilobytes() - before)
        print("remove", median(handles.map { handle in microseconds { handle.remove() } }))
        print("again", median(try hooks.map { hook in try microseconds { try Talon.replace(hook) } }))
    }
}
