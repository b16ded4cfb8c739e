final class Till {
    var cents: Int = 250

    func price(_ count: Int) -> Int { count * cents }
}

@inline(never) func checkout(_ till: Till, count: Int) {
    print("That is \(till.price(count)) cents")
}

checkout(Till(), count: CommandLine.arguments.count)
