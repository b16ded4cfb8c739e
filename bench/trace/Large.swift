// A program that does next to nothing, but holds all of Foundation when it is linked statically.
import Foundation

print(String(decoding: try JSONEncoder().encode(["total": 3]), as: UTF8.self))
